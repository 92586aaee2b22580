const element = (id) => document.getElementById(id);
const [story, question, examples] = ["story", "question", "examples"].map(element);
const typed = () => JSON.stringify({ story: story.value, question: question.value });
let isAsking = false;

// One request is under way at a time, and what was typed meanwhile is asked next.
async function update() {
  if (isAsking) return;
  isAsking = true;
  let asked;
  while (asked !== typed()) show(await ask((asked = typed())));
  isAsking = false;
}

async function ask(body) {
  if (!story.value.trim() || !question.value.trim()) return { error: "type a story and a question." };
  try {
    const headers = { "Content-Type": "application/json" };
    return await (await fetch("answer", { method: "POST", headers, body })).json();
  } catch {
    return { error: "no answer came. The story may be too long, or the playground has stopped." };
  }
}

function show(reply) {
  element("message").textContent = reply.error ?? "";
  element("result").innerHTML = reply.html ?? ""; // The server has escaped the text in it.
}

function pick() {
  const example = start.examples[examples.selectedIndex];
  story.value = example?.story ?? "";
  question.value = example?.question ?? start.question ?? "";
  update();
}

const start = await (await fetch("start")).json();
examples.append(...start.examples.map((example) => new Option(example.task)));
element("picker").hidden = !start.examples.length;
examples.addEventListener("change", pick);
story.addEventListener("input", update);
question.addEventListener("input", update);
pick();
