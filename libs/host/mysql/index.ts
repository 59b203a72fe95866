export * from "./accounts.ts";
export * from "./client.ts";
export * from "./databases.ts";
export * from "./grants.ts";
