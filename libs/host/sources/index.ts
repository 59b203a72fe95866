export * from "./content.ts";
export { type Digest, digestOfFile, hasDigest, substance } from "./digest.ts";
export { latestDownload } from "./download.ts";
export * from "./fetch.ts";
export { type Location, parseLocation, redactUrl } from "./location.ts";
export * from "./source.ts";
