export { type MissingFeature, TemplateError } from "./errors.ts";
export { HOST_FILTERS } from "./filters/host.ts";
export { PrintGuard } from "./guard.ts";
export type { TemplateHost } from "./host.ts";
export type { TemplateOptions } from "./options.ts";
export { renderTemplate } from "./render.ts";
