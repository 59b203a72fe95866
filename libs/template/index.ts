export { type MissingFeature, TemplateError } from "./errors.ts";
export { HOST_FILTERS } from "./filters/host.ts";
export { PrintGuard } from "./guard.ts";
export type { TemplateHost, TemplateOptions } from "./host.ts";
export { renderTemplate } from "./render.ts";
