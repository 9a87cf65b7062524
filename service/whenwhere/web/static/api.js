// Asking the worker. Paths are relative, so that a proxy can serve the page under any prefix.

const TIMEOUT_MS = 10_000;

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  // A header holds bytes, not characters.
  set: (text) => sessionStorage.setItem("token", String.fromCharCode(...new TextEncoder().encode(text))),
};

export async function get(path, parameters = {}) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  let response, body;
  try {
    const url = `${path}?${new URLSearchParams(parameters)}`;
    response = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    body = await response.json();
  } catch {
    throw new Refused(0, "The worker does not answer. Trying again…");
  }
  if (!response.ok) throw new Refused(response.status, body.error);
  return body;
}

/** The features of a GeoJSON answer, each as its properties with `lat` and `lon`. */
export const points = ({ features }) =>
  features.map(
    ({
      properties,
      geometry: {
        coordinates: [lon, lat],
      },
    }) => ({ ...properties, lat, lon }),
  );
