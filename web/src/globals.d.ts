declare const TENSORLAP_VERSION: string;

/** Only in a worker. */
declare function importScripts(...urls: string[]): void;

interface Navigator {
  userAgentData?: {
    getHighEntropyValues(hints: string[]): Promise<{
      model?: string;
      fullVersionList?: { brand: string; version: string }[];
    }>;
  };
}
/** The addresses of our runtime's modules. */
declare const RUNTIME_FILES: string[];
