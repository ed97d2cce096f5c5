// The data that html.rs puts in the page.

type Role = "access" | "blocker" | "related" | "fix";

interface Mark {
  file: string;
  line: number;
  /** The part of the line to underline, if the line could be read. */
  span: [number, number] | null;
  label: string;
  role: Role;
}

interface Finding {
  message: string;
  function: string;
  symbol: string;
  kind: string;
  reason: string;
  explanation: string;
  weight: number;
  /** The access comes first. */
  marks: Mark[];
  notes: string[];
  /** Each has its advice, and then what to be sure of. */
  fixes: string[][];
  /** The index of a drawing, and the instructions in it of the access, the blocker and the related access. */
  drawing?: [number, (number | null)[]];
}

/** An instruction's number (none for a phi), its MemorySSA, what it does, and its source line. */
type Access = [number | null, string, string, number | null];

/** A label, successors and accesses. A function's blocks are in reverse post-order. */
type Block = [string, number[], Access[]];

interface Data {
  notes: string[];
  measured: boolean;
  reasons: Record<string, string>;
  findings: Finding[];
  /** By file, the lines near a mark. */
  sources: [string, Record<number, string | undefined>][];
  drawings: { blocks: Block[] }[];
}

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}
