export { asSlsError, SlsError } from "./errors.ts";
export { decryptValue, type GpgSettings, keyringFolder, keyringState } from "./gpg.ts";
export {
  jobSurroundings,
  MinionTemplates,
  offerFunctions,
  type TemplateSurroundings,
} from "./minion-templates.ts";
export {
  expandSlsPattern,
  resolveIncludedSls,
  resolveRelativeSls,
  slsNames,
  slsPaths,
  slsVariables,
} from "./names.ts";
export { renderSls, SlsCache, type SlsSource } from "./render.ts";
export { existsInSalt, mayExistInSalt } from "./salt-functions.ts";
export { type RenderSettings, readRenderSettings, readSettings, SettingsError } from "./settings.ts";
export { parseTop, type Top, type TopEntry, topEntryMatches } from "./top.ts";
