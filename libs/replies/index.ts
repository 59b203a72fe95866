/** The answers of the HTTP API's own routes. The server describes them with these, and the console checks them. */
export * from "./access.ts";
export * from "./common.ts";
export * from "./fleet.ts";
export * from "./jobs.ts";
export * from "./orders.ts";
export * from "./progress.ts";
