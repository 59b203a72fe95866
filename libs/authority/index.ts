export * from "./authority.ts";
export * from "./broker-config.ts";
export * from "./certificates.ts";
export * from "./fleet-files.ts";
