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
  /** The function that it was compiled into. */
  outermost: string;
  kind: string;
  reason: string;
  explanation: string;
  category: string;
  cycles: number;
  /** Of the run's time. Null without a profile. */
  share: number | null;
  layout: Layout | null;
  /** What the source calls the value and the blocker. */
  names: string[];
  /** The access comes first. */
  marks: Mark[];
  notes: string[];
  /** Each has its advice, and then what to be sure of. */
  fixes: string[][];
  /** The index of a drawing, and the instructions in it of the access, the blocker and the related access. */
  drawing?: [number, (number | null)[]];
}

interface Field {
  /** Null for padding. */
  name: string | null;
  offset: number;
  size: number;
  heat: "hot" | "cold" | "padding";
  accesses: number;
}

interface Layout {
  name: string;
  size: number;
  line_size: number;
  /** The bytes of the hot fields. */
  used: number;
  fields: Field[];
}

/** Findings that have one blocker. */
interface Cause {
  title: string;
  /** Indices of findings. */
  findings: number[];
  lead: number;
  cycles: number;
  share: number | null;
  /** A fix that they share. */
  advice: string | null;
}

/** One way in which memory costs time. */
interface Part {
  category: string;
  label: string;
  share: number;
  detail: string;
}

/** An instruction's number (none for a phi), its MemorySSA, what it does, and its source line. */
type Access = [number | null, string, string, number | null];

/** A label, successors and accesses. A function's blocks are in reverse post-order. */
type Block = [string, number[], Access[]];

interface Data {
  notes: string[];
  measured: boolean;
  summary: { parts: Part[] } | null;
  causes: Cause[];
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

type Facet = "category" | "cause" | "file" | "function" | "reason";

/** What the list is narrowed to. An empty string admits everything. */
type Filters = Record<Facet | "search" | "fixable", string>;

/** A finding in the list. */
interface Entry {
  rank: number;
  finding: Finding;
  facets: Record<Facet, string>;
  /** The names that a search looks in, in lower case. */
  names: string;
}
