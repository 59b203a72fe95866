export * from "./model.ts";
export * from "./plain.ts";
export * from "./python-text.ts";
