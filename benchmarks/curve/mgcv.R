# Fit each formula to each sample in a directory that peers.py wrote, and write the results there.
suppressMessages(library(mgcv))
directory <- commandArgs(TRUE)[1]
jobs <- read.delim(file.path(directory, "jobs.tsv"), quote = "")
read_matrix <- function(name, columns) {
  path <- file.path(directory, name)
  values <- readBin(path, "double", file.size(path) / 8)
  setNames(as.data.frame(matrix(values, ncol = length(columns), byrow = TRUE)), columns)
}
set.seed(0)
for (i in seq_len(nrow(jobs))) {
  covariates <- c("x", "z")[seq_len(jobs$dim[i])]
  sample <- read_matrix(paste0(jobs$sample[i], ".sample"), c(covariates, "y", "w"))
  points <- read_matrix(paste0(jobs$sample[i], ".points"), covariates)
  start <- proc.time()
  fit <- suppressWarnings(eval(parse(text = jobs$call[i])))
  fitted <- as.vector(predict(fit, points))
  seconds <- sum((proc.time() - start)[1:2])
  radius <- 0 * fitted
  if (jobs$band[i]) {
    # The usual simultaneous 95% band, from draws of the coefficients' posterior.
    basis <- predict(fit, points, type = "lpmatrix")
    covariance <- vcov(fit, unconditional = TRUE)
    error <- sqrt(rowSums((basis %*% covariance) * basis))
    draws <- basis %*% t(rmvn(1000, 0 * coef(fit), covariance))
    radius <- error * quantile(apply(abs(draws) / error, 2, max), 0.95)
  }
  writeBin(c(seconds, fitted, radius), file.path(directory, paste0(i - 1, ".result")))
}
