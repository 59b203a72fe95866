import {
  type ArgumentsOf,
  ExecutionError,
  oneOf,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";

export const encodingParams = {
  encoding: optional(text),
  encoding_errors: withDefault(oneOf("strict", "ignore", "replace", "xmlcharrefreplace"), "strict"),
};

type EncodingArguments = ArgumentsOf<typeof encodingParams>;

const BYTE_ORDER_MARK = "\ufeff";
const UNICODE: Record<string, (body: string) => Buffer> = {
  utf8: (body) => Buffer.from(body),
  utf8sig: (body) => Buffer.from(BYTE_ORDER_MARK + body),
  utf16: (body) => Buffer.from(BYTE_ORDER_MARK + body, "utf16le"),
  utf16le: (body) => Buffer.from(body, "utf16le"),
  utf16be: (body) => Buffer.from(body, "utf16le").swap16(),
};

export function encodeText(body: string, { encoding = "utf-8", encoding_errors }: EncodingArguments): Buffer {
  const name = encoding.toLowerCase().replace(/[-_ ]/g, "");
  if (Object.hasOwn(UNICODE, name)) return UNICODE[name]?.(body) as Buffer;
  const characters = singleByteCharacters(name);
  if (characters === undefined) {
    throw new ExecutionError(
      `The encoding '${encoding}' is not supported. Use utf-8, utf-8-sig, utf-16, utf-16-le, utf-16-be, ascii, ` +
        "latin-1, iso-8859-N, cp125N or koi8-r.",
    );
  }
  const narrowed = body.replace(/\P{ASCII}/gu, (character) => {
    const at = characters.indexOf(character);
    if (at >= 0) return String.fromCharCode(128 + at);
    if (encoding_errors === "strict") {
      throw new ExecutionError(`The contents hold a character that ${encoding} lacks. See encoding_errors.`);
    }
    return { ignore: "", replace: "?", xmlcharrefreplace: `&#${character.codePointAt(0)};` }[encoding_errors];
  });
  return Buffer.from(narrowed, "latin1");
}

/** The characters of bytes 128 to 255. */
function singleByteCharacters(name: string): string | undefined {
  const upperHalf = Buffer.from(Array.from({ length: 128 }, (_, at) => 128 + at));
  if (/^(us)?ascii$/.test(name)) return "";
  if (/^(latin1|iso88591)$/.test(name)) return upperHalf.toString("latin1");
  if (!/^(iso8859\d+|(cp|windows)125\d|koi8[ru])$/.test(name)) return undefined;
  try {
    const label = name.replace("windows", "cp").replace(/^koi8/, "koi8-");
    // Streaming avoids a shortcut in some versions of Node that takes cp1252 for Latin-1.
    return new TextDecoder(label).decode(upperHalf, { stream: true });
  } catch {
    return undefined;
  }
}
