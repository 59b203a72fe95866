export * from "./systemctl.ts";
