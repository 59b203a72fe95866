/** Control characters but tab and newline, and the characters that reorder text. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text that can't control a terminal: each control character becomes `?`. Tabs and newlines stay. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, "?");
}

/** As `printable`, for a name that must not start a line of its own. */
export function printableLine(text: string): string {
  return text.replace(UNSAFE, "?").replaceAll("\n", "?");
}

export function isPrintable(text: string): boolean {
  return text.search(UNSAFE) < 0;
}

/** The same JSON value, with `\u` escapes for the unsafe characters that JSON allows in strings. */
export function printableJson(json: string): string {
  return json.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Drops colours and movements of the cursor. Node's own function for this can take the text after them too. */
export function withoutTerminalCodes(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the purpose
  return text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");
}
