import {
  type ArgumentsOf,
  ExecutionError,
  oneOf,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { CodecError } from "../../python/index.ts";
import { requireCodec } from "../system/index.ts";

export const encodingParams = {
  encoding: optional(text),
  encoding_errors: withDefault(oneOf("strict", "ignore", "replace", "xmlcharrefreplace"), "strict"),
};

type EncodingArguments = ArgumentsOf<typeof encodingParams>;

export function encodeText(body: string, { encoding, encoding_errors }: EncodingArguments): Buffer {
  if (encoding === undefined) return Buffer.from(body);
  try {
    return requireCodec(encoding).encode(body, encoding_errors);
  } catch (error) {
    if (!(error instanceof CodecError)) throw error;
    throw new ExecutionError(`The contents hold a character that ${encoding} lacks. See encoding_errors.`);
  }
}
