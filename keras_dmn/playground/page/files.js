// Turns a file into a story, or throws an Error that says why it cannot be one.

const ENCODINGS = { "255,254": "utf-16le", "254,255": "utf-16be" }; // By a file's first bytes.

export function tooLarge(name, bytes, limit) {
  const [size, most] = [bytes, limit].map((number) => number.toLocaleString("en"));
  return `${name} has ${size} bytes, and the playground's limit is ${most}.`;
}

export async function readStory(file, limit) {
  if (file.size > limit) {
    throw new Error(`${tooLarge(file.name, file.size, limit)} Try keras-dmn ask --story-file.`);
  }
  const bytes = new Uint8Array(await file.arrayBuffer());
  const text = decoded(bytes);
  if (text === null || text.includes("\0") || text.startsWith("%PDF-")) {
    throw new Error(`${file.name} is not UTF-8 text. Save it as plain text in UTF-8 first.`);
  }
  if (!text.trim()) throw new Error(`${file.name} is empty.`);
  return text;
}

function decoded(bytes) {
  try {
    const encoding = ENCODINGS[bytes.slice(0, 2).join()] ?? "utf-8";
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}
