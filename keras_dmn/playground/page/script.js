// Keeps the answer in step with what is typed.

import { Forgotten, Refused, Unreachable, ask, fetchOffers, load } from "./client.js";
import { tooLarge } from "./files.js";
import { showOffers, typed, watchForm } from "./form.js";
import { expectAnswer, showAnswer, showLoading, showMessage } from "./outcome.js";

const RETRY_MS = 1500;
const STOPPED =
  "The playground cannot be reached. If it has stopped, start it again with keras-dmn playground. " +
  "Your text is kept, and this page keeps trying.";

let hasOffers = false;
let loaded = {}; // The model that was loaded last, and why that failed, if it did.
let running = null; // Aborts the requests that are under way.
let isOutdated = false;
let retryTimer;

function fault({ story, question, limit }) {
  for (const [name, text] of Object.entries({ "The story": story, "The question": question })) {
    const bytes = new TextEncoder().encode(text).length;
    if (bytes > limit) return ["refused", tooLarge(name, bytes, limit)];
  }
  const empty = Object.entries({ story, question }).filter(([, text]) => !text.trim());
  if (empty.length) return ["hint", `Type ${empty.map(([name]) => `a ${name}`).join(" and ")}.`];
}

async function answerOnce(signal) {
  if (!hasOffers) showOffers(await fetchOffers(signal));
  hasOffers = true;
  const { model } = typed();
  if (loaded.model !== model) {
    loaded = { model, error: await load(model, (state) => showLoading(model, state), signal) };
  }
  if (loaded.error) return showMessage("failed", loaded.error);

  isOutdated = false;
  const now = typed();
  const found = fault(now);
  if (found) return showMessage(...found);
  expectAnswer();
  const reply = await ask(now.model, now.story, now.question, signal);
  if (!isOutdated) showAnswer(reply);
}

function recover(error) {
  if (error.name === "AbortError") return;
  if (error instanceof Unreachable || error instanceof Forgotten) {
    // A server that has been started again may offer other models, and has loaded only one.
    hasOffers = false;
    loaded = {};
    if (error instanceof Unreachable) showMessage("failed", STOPPED);
    retryTimer = setTimeout(update, error instanceof Unreachable ? RETRY_MS : 0);
  } else if (!isOutdated) {
    const text = error.message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
    showMessage(error instanceof Refused ? "refused" : "failed", text);
  }
}

// One request is under way at a time, and what was typed meanwhile is asked next.
async function update() {
  isOutdated = true;
  if (running) return;
  while (isOutdated) {
    clearTimeout(retryTimer);
    isOutdated = false;
    running = new AbortController();
    expectAnswer();
    await answerOnce(running.signal).catch(recover);
  }
  running = null;
}

function startOver() {
  loaded = {};
  running?.abort();
  update();
}

watchForm((hasNewModel) => (hasNewModel ? startOver() : update()));
document.getElementById("retry").addEventListener("click", startOver);
update();
