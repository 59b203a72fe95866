export * from "./install.ts";
export * from "./pip.ts";
export * from "./requirement.ts";
export * from "./virtualenv.ts";
