// The user's own texts, and what the tab was showing. They are kept in the tab's own storage, which
// lasts through a reload and Back. Another tab, or the next program on this port, cannot read it.

function recall(key) {
  try {
    return sessionStorage.getItem(`keras-dmn ${key}`);
  } catch {
    return null; // The browser has been told to store nothing.
  }
}

// Returns whether the value was stored.
function store(key, value) {
  try {
    sessionStorage.setItem(`keras-dmn ${key}`, value);
    return true;
  } catch {
    return false;
  }
}

// Each text is {id, name, story, question}. A story is stored apart, as it may be a whole book.
export const texts = JSON.parse(recall("texts") ?? "[]").map((text) => ({
  ...text,
  story: recall(`story ${text.id}`) ?? "",
}));
const unstored = new Set();

export function addText(name = "") {
  const id = Math.max(0, ...texts.map((text) => text.id)) + 1;
  texts.push({ id, name, story: "", question: "" });
  return texts.at(-1);
}

// Returns whether the text will last through a reload.
export function changeText(text, story, question) {
  if (story !== text.story) {
    if (store(`story ${text.id}`, story)) unstored.delete(text);
    else unstored.add(text);
  }
  Object.assign(text, { story, question });
  const listed = texts.map(({ id, name, question }) => ({ id, name, question }));
  return store("texts", JSON.stringify(listed)) && !unstored.has(text);
}

export const recallView = () => JSON.parse(recall("view") ?? "{}");
export const storeView = (view) => store("view", JSON.stringify(view));
