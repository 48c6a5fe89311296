import { apiUrl, refusal, token } from "../lib/api";
import type { Ensemble } from "../lib/types";

/** See docs/formats.md. */
export interface Report {
  ensembles: Ensemble[];
  files: { file: string | null; format: string; outcome: string }[];
  rows_added: number;
  rows_replaced: number;
  dropped: { rows: number; reason: string }[];
  skipped: { file: string; reason: string }[];
  skipped_count: number;
  warnings: string[];
}

/** Through XMLHttpRequest, because fetch does not tell how much has been sent. */
export function upload(
  target: string,
  body: Blob,
  onProgress: (share: number) => void,
  signal?: AbortSignal,
) {
  return new Promise<Report>((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", apiUrl(target));
    request.setRequestHeader("Authorization", `Bearer ${token.value}`);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onload = () =>
      request.status < 300
        ? resolve(JSON.parse(request.responseText))
        : reject(refusal(request.status, request.responseText));
    request.onerror = () =>
      reject(
        new Error(
          "The upload broke off. It may be larger than the server takes, or a file has changed. Sending it again is safe.",
        ),
      );
    signal?.addEventListener("abort", () => request.abort());
    onProgress(0);
    request.send(body);
  });
}
