// The server's API.

const authorization = () => (localStorage.token ? { Authorization: `Bearer ${localStorage.token}` } : {});

async function send(path, options = {}) {
  const headers = { ...authorization(), ...options.headers };
  const response = await fetch(`/api${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Check that research-agent serve is running.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The server answered ${response.status}.`), { status: response.status });
}

const posted = async (path, type, body) =>
  (await send(path, { method: "POST", headers: { "Content-Type": type }, body })).json();

export const runPath = (id) => `/runs/${encodeURIComponent(id)}`;
export const get = async (path) => (await send(path)).json();
export const getBlob = async (path) => (await send(path)).blob();
export const post = (path, body = {}) => posted(path, "application/json", JSON.stringify(body));
export const postFile = (path, file) => posted(path, "application/octet-stream", file);
export const remove = (path) => send(path, { method: "DELETE" });
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
