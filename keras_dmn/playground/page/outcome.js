// The side of the page that shows the answer, or says why there is none yet.

const [outcome, message, spoken, result, retry, download, progress, amount] = [
  "outcome", "message", "spoken", "result", "retry", "download", "progress", "amount",
].map((id) => document.getElementById(id));
const WAITING = [
  [400, "Waiting for the answer…"],
  [8000, "Still waiting. A model's first answer takes a while, and so does a long text."],
];
let timers = [];
let arePassesOpen = null; // As the user has set them for this text.

result.addEventListener("click", ({ target }) => {
  const passes = target.closest(".passes > summary")?.parentElement;
  if (passes) arePassesOpen = !passes.open;
});

export function forgetFolding() {
  arePassesOpen = null;
}

// A screen reader reads a status again whenever it is written.
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function enter(state, text) {
  timers.splice(0).forEach(clearTimeout);
  outcome.dataset.state = state;
  say(message, text);
  retry.hidden = state !== "failed";
  download.hidden = true;
}

// A quick answer replaces the old one with no flicker. Otherwise the old one fades.
export function expectAnswer() {
  if (timers.length) return;
  timers = WAITING.map(([delay, text]) =>
    setTimeout(() => {
      outcome.dataset.state = "waiting";
      retry.hidden = download.hidden = true;
      say(message, text);
    }, delay),
  );
}

export function showAnswer(reply) {
  enter("answered", "");
  result.innerHTML = reply.html; // The server has escaped the text in it.
  if (arePassesOpen !== null) result.querySelector(".passes").open = arePassesOpen;
  say(spoken, reply.spoken);
}

// The state is "hint", "refused", "waiting", or "failed" where trying again can help.
export function showMessage(state, text) {
  enter(state, text);
  result.replaceChildren();
  say(spoken, "");
}

export function showLoading(model, { state, done, total }) {
  if (state !== "downloading") return showMessage("waiting", `Loading ${model}…`);
  showMessage("waiting", `Downloading the reader for ${model}. This happens once.`);
  download.hidden = false;
  if (done) Object.assign(progress, { max: total, value: done });
  else progress.removeAttribute("value");
  amount.textContent = total ? `${Math.round(done / 1e6)} of ${Math.round(total / 1e6)} MB` : "";
}
