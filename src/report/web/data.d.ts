// What berth gives the page. The scripts share one scope, in the order of page.html.

type Tone = "plain" | "strong" | "faint" | "good" | "warning" | "bad";
type Cell = [text: string, tone: Tone, note: string];

/** As in report/page.h. */
interface Block {
  kind: "gap" | "text" | "headline" | "command" | "table" | "fold";
  text: string;
  tone: Tone;
  indent: number;
  lines: string[];
  rows: Cell[][];
  folded: Block[];
}

interface ClusterNode {
  name: string;
  pool: string;
  zone: string;
  rack: string;
  type: string;
  monthlyPrice: number | null;
  cordoned: boolean;
  isNew: boolean;
  labels: string[];
  taints: string[];
  /** By the map's resources. */
  use: ({ percent: number; words: string } | null)[];
  pods: string[];
  newPods: string[];
}

interface Look {
  tone: string;
  note: string;
  lines: string[];
  pods: string[] | null;
}

interface Colouring {
  name: string;
  legend: [tone: string, meaning: string][];
  isOpening: boolean;
  looks: Look[];
  byNode: number[];
}

interface ClusterMap {
  resources: string[];
  nodes: ClusterNode[];
  colourings: Colouring[];
  workloads: { name: string; replicas: number | null }[];
}

interface Line {
  name: string;
  tone: string;
  values: number[];
}

interface Charts {
  stepSeconds: number;
  groups: { title: string; plots: Line[][] }[];
}

interface Answer {
  command: string;
  source: string;
  currency: string;
  time: number;
  exitCode: number;
  blocks: Block[];
  map: ClusterMap | null;
  charts: Charts | null;
  /** From berth ui: the command line that gives the same answer. */
  same?: string;
}

type Served = (Answer | { error: string }) & { version: string };
type Content = Node | string | false | null | undefined | Content[];

/** The part of Chart.js that is used. */
declare const Chart: {
  new (canvas: HTMLCanvasElement, configuration: object): object;
  defaults: { color: string; borderColor: string };
};
