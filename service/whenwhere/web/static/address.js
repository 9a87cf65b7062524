// What is in view is kept in the address's fragment, which reaches no server's log.
// Its fields are `person` with `friend`, `from` and `to`, or `meeting`; and `map`, once the user has moved that.

export const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function link(fields) {
  const given = Object.entries(fields).filter(([, value]) => value);
  return `#${new URLSearchParams(given)}`.replaceAll("%3A", ":").replaceAll("%2F", "/");
}

/** Changes fields of the present entry of the browser's history, and adds none. */
export const amend = (fields) => history.replaceState(null, "", link({ ...address(), ...fields }));
