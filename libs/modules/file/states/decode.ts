import { defineState, ExecutionError, oneOf, optional, text, withDefault } from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import { requireAbsolute, statOf } from "../../../host/files/index.ts";
import { digestOfFile } from "../../../host/sources/index.ts";
import { dict, hexDigest, traverse } from "../../../python/index.ts";
import { hashName } from "../../common/bytes.ts";
import { convergeFile } from "./converge.ts";

export const decode = defineState({
  doc: "Makes a file hold the bytes of base64 text, which is given or lies in pillar.",
  strict: true,
  params: {
    name: text,
    encoded_data: optional(text),
    contents_pillar: optional(text),
    encoding_type: withDefault(oneOf("base64"), "base64"),
    checksum: withDefault(hashName, "md5"),
  },
  async apply({ name, encoded_data, contents_pillar, checksum }, context) {
    const path = requireAbsolute(name);
    if (!encoded_data === !contents_pillar)
      throw new ExecutionError("Specify one of 'encoded_data' and 'contents_pillar'.");
    const given = contents_pillar ? traverse(await context.pillar(), contents_pillar) : encoded_data;
    if (typeof given !== "string")
      throw new ExecutionError(`Pillar ${contents_pillar} is missing, or is not text.`);
    const compact = given.replace(/\s+/g, "");
    if (compact.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(compact))
      throw new ExecutionError("The data is not valid base64, so the file is left as it is.");
    const content = Buffer.from(compact, "base64");
    const old = statOf(path)?.isFile() ? digestOfFile(path, checksum).hex : null;
    const { changes } = await convergeFile({ path, content, permissions: {}, showChanges: false }, context);
    if (!changes) return unchanged("File is in the correct state.");
    const comment = context.test ? "File is set to be updated." : "File was updated.";
    return changed(context, comment, dict({ old, new: hexDigest(checksum, content) }));
  },
});
