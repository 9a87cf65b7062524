// Leaflet, which the worker serves from its installed package.

import "./trust.js";

export * from "./leaflet-src.esm.js";
