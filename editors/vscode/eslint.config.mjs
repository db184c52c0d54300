import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default typescript.config({ ignores: ["dist"] }, js.configs.recommended, typescript.configs.strict, {
  files: ["**/*.mjs"],
  languageOptions: { globals: { ...globals.node, ...globals.browser } },
});
