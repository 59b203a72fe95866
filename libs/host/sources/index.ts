export * from "./content.ts";
export { type Digest, digestOfFile, hasDigest } from "./digest.ts";
export * from "./fetch.ts";
export { type Location, parseLocation, redactUrl } from "./location.ts";
export * from "./source.ts";
