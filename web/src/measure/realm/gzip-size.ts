/** Of these files, each compressed as a server would send it. Null if one cannot be fetched. */
export function gzipSize(urls: readonly string[]): Promise<number | null> {
  const sizes = urls.map(async (url) => {
    const { ok, body } = await fetch(url);
    if (!ok || !body) throw Error(`${url} could not be fetched`);
    return (await new Response(body.pipeThrough(new CompressionStream("gzip"))).blob()).size;
  });
  return Promise.all(sizes).then(
    (all) => all.reduce((sum, size) => sum + size, 0),
    () => null,
  );
}
