// The page's security policy lets no string become markup. Leaflet sets plain text that way, and one probe for SVG.

window.trustedTypes?.createPolicy("default", {
  createHTML: (text) => (text === "<svg/>" || !text.includes("<") ? text : null),
});
