// The server's API.

const RETRY_MS = 1000;
const authorization = () => (localStorage.token ? { Authorization: `Bearer ${localStorage.token}` } : {});

async function send(path, options) {
  const headers = { ...authorization(), ...options.headers };
  const response = await fetch(`/api${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Check that research-agent serve is running.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? `The server answered ${response.status}.`), { status: response.status });
}

export const runPath = (id) => `/runs/${encodeURIComponent(id)}`;
export const get = async (path) => (await send(path, {})).json();

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

// Hands over each event until the run ends. EventSource would do, but it cannot send a token.
export async function follow(id, signal, onEvent, onTrouble) {
  let last = "";
  while (!signal.aborted) {
    try {
      const response = await send(`${runPath(id)}/events?after=${last}`, { signal });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      onTrouble(null);
      for (let chunk; !(chunk = await reader.read()).done;) {
        const messages = (rest + chunk.value).split("\n\n");
        rest = messages.pop();
        for (const message of messages.filter((text) => !text.startsWith(":"))) {
          if (message.startsWith("event: end")) return;
          const event = JSON.parse(message.slice(message.indexOf("data: ") + "data: ".length));
          last = event.seq;
          onEvent(event);
        }
      }
    } catch (error) {
      if (error.status < 500) return;
      onTrouble(error);
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
