// The server writes this module, so the type checker finds no file for it.
declare module "*/plain.js" {
  export const PLAIN: Record<string, string>;
}
