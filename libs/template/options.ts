export interface TemplateOptions {
  trimBlocks?: boolean;
  lstripBlocks?: boolean;
}
