export * from "./api-config.ts";
export { ConfigError, readConfigFiles, resolveConfigDir, SYSTEM_CONFIG_DIR } from "./config-files.ts";
export * from "./installation.ts";
export * from "./master-config.ts";
export * from "./minion-config.ts";
export { LOG_LEVELS } from "./settings.ts";
