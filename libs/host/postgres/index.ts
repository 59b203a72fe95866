export * from "./clusters.ts";
export * from "./objects.ts";
export * from "./passwords.ts";
export * from "./privileges.ts";
export * from "./psql.ts";
export * from "./roles.ts";
