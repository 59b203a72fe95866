export * from "./container-options.ts";
export * from "./containers.ts";
export * from "./engine.ts";
export * from "./images.ts";
export * from "./networks.ts";
export * from "./values.ts";
