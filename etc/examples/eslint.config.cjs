// CommonJS, because only `require` looks in NODE_PATH, where lint.sh has put the package.
module.exports = [require("@eslint/js").configs.recommended];
