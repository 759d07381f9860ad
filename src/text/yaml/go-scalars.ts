/** The plain scalars that Helm and Kubernetes, whose parser follows YAML 1.1, read another way. */
export const GO_SCALARS = [
  {
    tag: "!go-boolean",
    firstCharacters: [..."yYnNoO"],
    test: /^(?:[yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$/,
    resolve: (text: string): boolean => /^(y|on)/i.test(text),
  },
  {
    tag: "!go-integer",
    firstCharacters: [..."0123456789"],
    test: /^(?:0[0-7]+|[1-9]\d*(?:_\d+)+)$/,
    resolve: (text: string): number =>
      Number.parseInt(text.replaceAll("_", ""), text.startsWith("0") ? 8 : 10),
  },
];
