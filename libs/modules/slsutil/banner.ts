import {
  definePureFunction,
  flag,
  InvalidArgumentsError,
  integer,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";

const MAX_WIDTH = 1000;

export const banner = definePureFunction({
  doc: "Gives a comment box that warns against editing a managed file.",
  params: {
    width: withDefault(integer, 72),
    commentchar: withDefault(text, "#"),
    borderchar: withDefault(text, "#"),
    blockstart: optional(text),
    blockend: optional(text),
    // Salt's wording, since any other would change every managed file and restart what watches it.
    title: withDefault(text, "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"),
    text: withDefault(
      text,
      "The contents of this file are managed by Salt. " +
        "Any changes to this file may be overwritten automatically and without warning.",
    ),
    newline: withDefault(flag, false),
  },
  run({ width, commentchar, ...named }) {
    const [left, right] = [commentchar.trimEnd(), commentchar.trim()];
    const room = width - left.length - right.length - 2;
    if (room < 1 || width > MAX_WIDTH) {
      throw new InvalidArgumentsError(`'width' must leave room for text, and be at most ${MAX_WIDTH}`);
    }
    const boxed = (line: string) => `${left} ${line.padEnd(room)} ${right}`;
    const border = commentchar + named.borderchar.slice(0, 1).repeat(room + 2) + right;
    const spacer = commentchar.padEnd(width - commentchar.length) + commentchar;
    const title = wrap(named.title, room).map((line) => boxed(centred(line, room)));
    const box = [border, spacer, ...title, spacer, ...wrap(named.text, room).map(boxed), border];
    const lines = [named.blockstart, ...box, named.blockend].filter((line) => line !== undefined);
    return lines.join("\n") + (named.newline ? "\n" : "");
  },
});

/** As in Python, an odd space goes to the left only when the width is odd too. */
function centred(line: string, width: number): string {
  const spare = width - line.length;
  return " ".repeat((spare >> 1) + (spare & width & 1)) + line;
}

function wrap(words: string, width: number): string[] {
  const line = new RegExp(`\\S(?:.{0,${width - 1}}(?= |$)|.{${width - 1}})`, "g");
  return (words.replace(/\s/g, " ").match(line) ?? []).map((piece) => piece.trimEnd());
}
