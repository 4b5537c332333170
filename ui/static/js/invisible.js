const INVISIBLE = /(?![\n\t])[\p{C}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out characters that draw nothing or reorder a line, so a decider sees all that is there. */
export const spelledOut = (text) =>
  text.replace(INVISIBLE, (found) => `\\u${found.codePointAt(0).toString(16).padStart(4, "0")}`);
