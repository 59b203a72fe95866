import { ExecutionError } from "../../execution/index.ts";
import { COMMON_ENCODINGS, Codec } from "../../python/index.ts";

export function requireCodec(encoding: string): Codec {
  const codec = Codec.named(encoding);
  if (codec) return codec;
  throw new ExecutionError(`The encoding '${encoding}' is not known. Try ${COMMON_ENCODINGS}.`);
}
