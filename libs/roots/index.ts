export { BoundedCache } from "./bounded-cache.ts";
export { RootsError, unlessAbsent } from "./errors.ts";
export { FileHashes } from "./file-hashes.ts";
export { FileRoots, type FoundFile, type Listing } from "./file-roots.ts";
export { configuredRoots, type RootFolders, readRootFolders } from "./root-folders.ts";
export { fileRootsOf, type ServedRoots } from "./served-roots.ts";
export { StampedCache } from "./stamped-cache.ts";
export type { TreeEntry } from "./walk.ts";
