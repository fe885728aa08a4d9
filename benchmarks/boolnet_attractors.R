# Rscript boolnet_attractors.R UPDATE FILE...
# Writes FILE.UPDATE: BoolNet's seconds, and then a line for each attractor, with 2 where a gene oscillates.
# The synchronous search is exhaustive. The asynchronous one walks from random states, and may miss some.
suppressMessages(library(BoolNet))
set.seed(0)
update <- commandArgs(TRUE)[1]
for (file in commandArgs(TRUE)[-1]) {
  net <- loadNetwork(file)
  start <- Sys.time()
  found <- if (update == "synchronous") {
    getAttractors(net, method = "sat.exhaustive")
  } else {
    getAttractors(net, update, startStates = 100)
  }
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  rows <- sapply(found$attractors, function(attractor) sapply(seq_along(net$genes) - 1, function(gene) {
    # States are packed into 32-bit words, and R shows the word 2^31 as NA.
    words <- attractor$involvedStates[gene %/% 32 + 1, ]
    bits <- unique((ifelse(is.na(words), 2^31, words) %/% 2^(gene %% 32)) %% 2)
    if (length(bits) > 1) 2 else bits
  }))
  writeLines(c(seconds, apply(rows, 2, paste, collapse = " ")), paste(file, update, sep = "."))
}
