// The side of the page where the user chooses a model and a text, and types.

import { readStory } from "./files.js";
import { forgetFolding } from "./outcome.js";
import { addText, changeText, recallView, storeView, texts } from "./texts.js";

const [story, question, picker, models, file, warning] = [
  "story", "question", "examples", "models", "file", "warning",
].map((id) => document.getElementById(id));
const NOT_KEPT = "The browser has no room for this text, so a reload would lose the changes.";
const LABEL_LETTERS = 32;

// The server's first model, the chosen one, and either an own text's id or an example's name.
const view = recallView();
let offers = { models: [], max_story_bytes: Infinity };
let onChange;

const offer = () => offers.models.find(({ name }) => name === view.model);
const ownText = () => texts.find(({ id }) => id === view.text);

export const typed = () => ({
  model: view.model,
  story: story.value,
  question: question.value.trim() ? question.value : (offer()?.question ?? ""),
  limit: offers.max_story_bytes,
});

function made(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function labelOf(text) {
  const letters = [...(text.story.trimStart() || text.question).slice(0, 2 * LABEL_LETTERS)];
  const start = letters.slice(0, LABEL_LETTERS).join("") + (letters[LABEL_LETTERS] ? "…" : "");
  return text.name || (start ? `Yours: ${start}` : "Your own text");
}

function listTexts() {
  const own = texts.filter((text) => text.story || text.question || text === ownText());
  const groups = {
    "Your texts": own.map((text) => new Option(labelOf(text), `text ${text.id}`)),
    Examples: (offer()?.examples ?? []).map(({ task }) => new Option(task, `example ${task}`)),
  };
  const filled = Object.entries(groups).filter(([, options]) => options.length);
  picker.replaceChildren(...filled.map(([label, all]) => made("optgroup", { label }, ...all)));
  picker.value = ownText() ? `text ${view.text}` : `example ${view.example}`;
  storeView(view);
}

// An example is never changed. Typing in one makes a new text, so no earlier one is lost either.
function keepTyped() {
  view.text = (ownText() ?? addText()).id;
  warning.textContent = changeText(ownText(), story.value, question.value) ? "" : NOT_KEPT;
  listTexts();
}

function showChosen() {
  const examples = offer()?.examples ?? [];
  let chosen = ownText() ?? examples.find(({ task }) => task === view.example) ?? examples[0];
  if (!chosen) view.text = (chosen = addText()).id;
  view.example = chosen.task;
  if (story.value !== chosen.story) story.value = chosen.story; // Or the cursor would jump.
  if (question.value !== chosen.question) question.value = chosen.question;
  question.placeholder = offer()?.question ?? "";
  for (const button of models.children) {
    button.setAttribute("aria-pressed", button.value === view.model);
  }
  listTexts();
}

function choose(changes) {
  Object.assign(view, changes);
  warning.textContent = "";
  forgetFolding();
  showChosen();
  onChange("model" in changes);
}

function chooseModel(model) {
  if (model === view.model) return;
  const hasTyped = ownText()?.story || ownText()?.question;
  choose({ model, text: hasTyped ? view.text : null, example: null });
}

async function openFile() {
  const [chosen] = file.files;
  if (!chosen) return;
  try {
    const content = await readStory(chosen, offers.max_story_bytes);
    // A question of one's own may be meant for this file. An example's is not.
    if (!ownText()) question.value = "";
    view.text = addText(chosen.name).id;
    story.value = content;
    story.setSelectionRange(0, 0);
    keepTyped();
    forgetFolding();
    question.focus();
    onChange(false);
  } catch (error) {
    warning.textContent = error.message;
  }
  file.value = ""; // The same file may be opened again.
}

export function showOffers(latest) {
  if (JSON.stringify(latest) === JSON.stringify(offers)) return;
  offers = latest;
  if (view.first !== offers.model || !offer()) view.first = view.model = offers.model;
  // Not radio buttons, whose arrow keys would start a download on the way to another model.
  models.replaceChildren(
    ...offers.models.map(({ name, purpose }) => {
      const button = { type: "button", value: name, onclick: () => chooseModel(name) };
      return made("button", button, made("b", {}, name), " ", made("span", {}, purpose));
    }),
  );
  showChosen();
}

// `listener` is called after every change, and is told whether the model has changed.
export function watchForm(listener) {
  onChange = listener;
  if (story.value || question.value) {
    view.text = null; // This was typed before the script came.
    keepTyped();
  } else if (ownText()) showChosen();

  for (const field of [story, question]) {
    field.addEventListener("input", () => {
      keepTyped();
      onChange(false);
    });
  }
  picker.addEventListener("change", () => {
    const [, kind, key] = picker.value.match(/(\w+) (.*)/);
    choose(kind === "text" ? { text: Number(key) } : { text: null, example: key });
  });
  file.addEventListener("change", openFile);
  document.getElementById("open").addEventListener("click", () => file.click());
  document.getElementById("new").addEventListener("click", () => {
    choose({ text: addText().id });
    story.focus();
  });
}
