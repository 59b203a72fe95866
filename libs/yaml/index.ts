export { type DumpOptions, dumpYaml } from "./dump.ts";
export { copyWithEmptyValues, isEmptyValue, markEmptyValue } from "./empty-values.ts";
export { loadYaml, loadYamlFile } from "./load.ts";
export { yamlDquote, yamlEncode, yamlSquote } from "./scalar-text.ts";
export { resolvePlain } from "./scalars.ts";
export { loadSimpleYaml } from "./simple.ts";
export { decodeText, readTextFile, TextEncodingError } from "./text-file.ts";
export { YamlError } from "./yaml-error.ts";
