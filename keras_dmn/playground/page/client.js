// Talks to the server.

export class Unreachable extends Error {}
export class Refused extends Error {}
export class Forgotten extends Error {} // The server lacks the model or the story.

const POLL_MS = 250;
let sent = {}; // The story that the server was sent last, with its id there.

async function request(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  let response, reply;
  try {
    response = await fetch(path, { ...options, signal });
    reply = await response.json();
  } catch {
    signal.throwIfAborted();
    throw new Unreachable();
  }
  if (!response.ok) throw new (response.status === 409 ? Forgotten : Refused)(reply.error);
  return reply;
}

export const fetchOffers = (signal) => request("start", null, signal);

// Returns why the model could not be loaded, or nothing once it is ready.
export async function load(model, onProgress, signal) {
  for (;;) {
    const loading = await request("load", { model }, signal);
    if (loading.state === "ready" || loading.state === "failed") return loading.error;
    onProgress(loading);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

export async function ask(model, story, question, signal) {
  if (sent.model === model && sent.story === story) {
    try {
      return await request("answer", { model, story_id: sent.id, question }, signal);
    } catch (error) {
      if (!(error instanceof Forgotten)) throw error;
    }
  }
  const reply = await request("answer", { model, story, question }, signal);
  sent = { model, story, id: reply.story_id };
  return reply;
}
