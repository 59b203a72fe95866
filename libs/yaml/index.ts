export { copyWithEmptyValues, isEmptyValue, markEmptyValue } from "./empty-values.ts";
export { loadYaml, loadYamlFile } from "./load.ts";
export { resolvePlain } from "./scalars.ts";
export { decodeText, readTextFile, TextEncodingError } from "./text-file.ts";
export { YamlError } from "./yaml-error.ts";
