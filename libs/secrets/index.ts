export { argumentsOf, type Cut, MASK, type Masked, restore } from "./cuts.ts";
export { Masker } from "./masker.ts";
export * from "./rules.ts";
export { keyOfLabel, Sealer, secretList, secretsSealedIn, unmask, unmaskCalls } from "./sealing.ts";
export { StreamMasker } from "./stream.ts";
