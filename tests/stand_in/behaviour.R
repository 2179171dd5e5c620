# Checks of the stand-in, which share one R process. Each prints its name and "ok", or its error.
library(rjags)
setwd(tempdir())

check <- function(name, code) {
  outcome <- tryCatch({
    eval(substitute(code), new.env())
    "ok"
  }, error = conditionMessage, warning = conditionMessage)
  cat("CHECK", name, "\t", gsub("\n", " ", outcome), "\n")
}

# The posterior of mu is normal, with mean 2 and precision 5. B[j, k] is near 10 j + k.
text <- "model {
  for (i in 1:4) { y[i] ~ dnorm(mu, 1) }
  mu ~ dnorm(0, 1)
  for (j in 1:2) { for (k in 1:3) { B[j, k] ~ dnorm(m[j, k], 1.0E6) } }
}"
data <- list(y = 1:4, m = outer(1:2, 1:3, function(j, k) 10 * j + k))
seeded <- function(seed) list(.RNG.name = "base::Super-Duper", .RNG.seed = seed)
fit <- function(inits = seeded(1), ..., given = data, lines = text) {
  jags.model(textConnection(lines), given, inits, ..., quiet = TRUE)
}
mu <- function(model, n = 2000) as.vector(as.matrix(coda.samples(model, "mu", n)))
is_right <- function(mu) {
  error <- sqrt(0.2 / length(mu))
  abs(mean(mu) - 2) < 5 * error && abs(sd(mu) - sqrt(0.2)) < 5 * error
}
failure <- function(code) tryCatch(code, error = identity)
says <- function(condition, words) grepl(words, conditionMessage(condition), fixed = TRUE)
interrupt_soon <- function() system(paste("(sleep 0.5; kill -INT", Sys.getpid(), ")"), wait = FALSE)

check("draws follow the posterior, and every element has its own name", {
  model <- fit(n.chains = 2)
  stopifnot(is_right(mu(model)))
  for (name in c("B", "B[,]", "B[2,]", "B[,3]", "B[,2:3]", "B[1:2, 2]", "B[2,3]")) {
    means <- colMeans(as.matrix(coda.samples(model, name, 5)))
    stopifnot(round(means) == as.numeric(gsub("[^0-9]", "", names(means))))
  }
  stopifnot(round(summary(jags.samples(model, "B", 5)$B, mean)$stat) == data$m)
  stopifnot(round(coef(model)$B) == data$m)
  means <- colMeans(as.matrix(coda.samples(model, c("y[3]", "B[2,1]", "y[1:2]", "B[1,2]"), 1000)))
  stopifnot(round(means) == c(12, 21, 1, 2, 3))
})

check("arrays of three dimensions keep their order, also where one has a single element", {
  lines <- "model { for (i in 1:I) { for (j in 1:3) { for (k in 1:20) {
    b[i, j, k] ~ dnorm(A[i, j, k], 1.0E6) } } } }"
  for (I in 1:2) {
    A <- outer(outer(1000 * 1:I, 100 * 1:3, `+`), 1:20, `+`)
    model <- fit(list(b = A + 0.5), n.adapt = 0, given = list(A = A, I = I), lines = lines)
    stopifnot(coef(model)$b == A + 0.5)
    for (name in c("b", "b[,,2]", "b[1,,]", "b[,2:3,]")) {
      arrays <- jags.samples(model, name, 2)
      for (draws in list(coda.samples(model, name, 2), as.mcmc.list(arrays[[1]]))) {
        means <- round(colMeans(as.matrix(draws)))
        stopifnot(means == sapply(parse(text = names(means)), eval, list(b = A)))
      }
    }
    found <- jags.samples(model, c("b", "b", "b"), 90, type = c("mean", "variance", "trace"))
    stopifnot(all.equal(c(found$mean$b), c(apply(unclass(found$trace$b), 1:3, mean))))
    stopifnot(all.equal(c(found$variance$b), c(apply(unclass(found$trace$b), 1:3, var))))
  }
})

check("a file is looked for in the present folder alone", {
  writeLines(text, "here.bug")
  jags.model("here.bug", data, quiet = TRUE)
  dir.create("elsewhere")
  setwd("elsewhere")
  errors <- list(failure(jags.model("here.bug", data)), failure(read.jagsdata("here.bug")))
  setwd("..")
  stopifnot(sapply(errors, says, "does not exist"))
})

check("a folder may have any name, in the C locale too", {
  before <- Sys.getlocale("LC_CTYPE")
  Sys.setlocale("LC_CTYPE", "C")
  dir.create(folder <- paste("it's a caf", rawToChar(as.raw(c(0xc3, 0xa9)))))
  writeLines(text, file.path(folder, "model.bug"))
  model <- failure(jags.model(file.path(folder, "model.bug"), data, quiet = TRUE))
  Sys.setlocale("LC_CTYPE", before)
  stopifnot(inherits(model, "jags"))
})

check("a plugin that was named is used, and stands for its module", {
  load.module("tripled", quiet = TRUE)
  stopifnot(all.equal(mu(fit(lines = "model { mu <- triple(2) }", given = NULL), 1), 6))
})

check("means, variances and pD have their closed forms", {
  model <- fit(n.chains = 2)
  found <- jags.samples(model, c("mu", "mu"), 4000, type = c("mean", "variance"))
  stopifnot(abs(found$mean$mu - 2) < 0.04, abs(found$variance$mu - 0.2) < 0.025)
  dic <- dic.samples(model, 4000)
  stopifnot(abs(dic$penalty - 0.2) < 0.025)
  stopifnot(abs(dic$deviance - (log(2 * pi) + (1:4 - 2)^2 + 0.2)) < 0.12)
})

check("a seed fixes the draws, and without one they are fresh", {
  stopifnot(identical(mu(fit(), 5), mu(fit(), 5)))
  counts <- function() fit(n.chains = 2, given = list(y = 3), lines = "model { y ~ dpois(m)  m ~ dexp(1) }")
  stopifnot(identical(dic.samples(counts(), 20), dic.samples(counts(), 20)))
  stopifnot(mu(fit(), 5) != mu(fit(seeded(2)), 5), mu(fit(NULL), 5) != mu(fit(NULL), 5))
})

check("the generator of R is left alone", {
  set.seed(1)
  before <- .Random.seed
  mu(fit(parallel.seeds("base::BaseRNG", 2), n.chains = 2), 5)
  stopifnot(identical(.Random.seed, before))
})

check("inits may be a function, and may hold NULL", {
  start <- function(inits) sapply(fit(inits, n.chains = 2, n.adapt = 0)$state(), `[[`, "mu")
  stopifnot(start(function(chain) list(mu = chain, B = NULL)) == 1:2)
  stopifnot(start(function() list(mu = 3)) == 3, start(list(mu = 4)) == 4)
  stopifnot(start(list(list(), list(mu = 5)))[2] == 5)
})

check("data may be an environment, strings, factors, logicals, tables or NA", {
  taken <- function(y) fit(given = list(y = y, m = data$m), n.adapt = 0)$data()$y
  stopifnot(taken(c("1", "2", "3", "4.5")) == c(1, 2, 3, 4.5))
  stopifnot(taken(factor(c(9, 7, 7, 8))) == c(3, 1, 1, 2), taken(table(c(1, 1:4))) == c(2, 1, 1, 1))
  stopifnot(identical(taken(c(TRUE, NA, FALSE, TRUE)), c(1, NA, 0, 1)))
  stopifnot(identical(taken(c(1L, NA, 3L, 4L)), c(1, NA, 3, 4)))
  stopifnot(is_right(mu(fit(given = list2env(c(data, other = list(mean)))))))
  stopifnot(taken(data.frame(y = c("5", "9", "1", "2"))) == c(5, 9, 1, 2))
  stopifnot(says(failure(taken(letters[1:4])), "y in the data is not numeric"))
  stopifnot(says(failure(fit(given = c(data, y = 1))), "y is given twice"))
  stopifnot(says(failure(fit(given = c(data, 1))), "must have a name"))
})

check("counts past the limits are refused at once", {
  stopifnot(says(failure(fit(n.chains = 1e7)), "n.chains"), says(failure(fit(n.adapt = NA)), "n.adapt"))
  stopifnot(inherits(failure(coda.samples(fit(n.chains = 4), "B", 1e9)), "pybugs_error"))
})

check("an error has its line and hint", {
  writeLines(c("model { # caf\u00e9", "  x ~ dnrom(0, 1)", "}"), "wrong.bug", useBytes = TRUE)
  error <- failure(jags.model("wrong.bug"))
  stopifnot(inherits(error, "pybugs_error"), error$line == 2, grepl("dnorm", error$hint))
  stopifnot(says(error, "wrong.bug:2"), says(error, error$hint))
})

check("a warning that is caught leaves the model usable", {
  model <- fit()
  caught <- tryCatch(coda.samples(model, c("mu", "nu"), 1e9, thin = 1e6), warning = identity)
  stopifnot(inherits(caught, "pybugs_warning"), says(caught, "nu"), is_right(mu(model)))
})

check("too few effective draws get a warning, unless they are only a glance", {
  model <- fit(lines = "model { for (i in 1:40) { a[i] ~ dnorm(0, 1)  y[i] ~ dnorm(a[i], 1) } }",
               given = list(y = 1:40))
  coda.samples(model, "a", 20)
  caught <- tryCatch(coda.samples(model, "a", 100), warning = identity)
  stopifnot(inherits(caught, "pybugs_warning"), says(caught, "a["))
})

check("an interrupt leaves the model usable", {
  model <- fit()
  for (work in expression(update(model, 1e9), coda.samples(model, "B", 1e9, thin = 1e6))) {
    before <- model$iter()
    interrupt_soon()
    stopifnot(tryCatch(is.numeric(eval(work)), interrupt = function(condition) TRUE))
    reached <- model$iter()
    stopifnot(reached > before, reached - before < 1e9)
    draws <- coda.samples(model, "mu", 2000)
    stopifnot(start(draws) == reached + 1, varnames(draws) == "mu", is_right(unlist(draws)))
  }
})

check("chains that fail can be recompiled from their state before the call", {
  model <- fit(lines = "model { y ~ dnorm(1, z)  z ~ dexp(1.0E-308) }", given = list(y = 1), n.adapt = 0)
  before <- coef(model)
  stopifnot(inherits(failure(coda.samples(model, "z", 1e4)), "pybugs_error"))
  stopifnot(says(failure(update(model, 1)), "failed earlier"))
  capture.output(model$recompile())
  stopifnot(identical(coef(model), before))
})

check("a saved model goes on from its state, and leaves the original alone", {
  model <- fit(n.adapt = 0)
  first <- mu(model, 5)
  copy <- unserialize(serialize(model, NULL))
  stopifnot(says(failure(mu(copy)), "must be recompiled"))
  capture.output(copy$recompile())
  stopifnot(identical(coef(copy), coef(model)), mu(copy, 5) != first, model$iter() == 5)
})

check("the data that a data block drew survive recompiling", {
  model <- fit(NULL, lines = "data { z ~ dnorm(0, 1) } model { z ~ dnorm(mu, 1)  mu ~ dnorm(0, 1) }",
               given = NULL)
  z <- model$data()$z
  capture.output(model$recompile())
  stopifnot(length(z) == 1, model$data()$z == z)
})

check("no connection stays open, and closing them all does no harm", {
  model <- fit()
  closeAllConnections()
  stopifnot(is_right(mu(model)), nrow(showConnections()) == 0)
})

check("a model that R has collected is dropped", {
  number <- fit()$ptr()$handle$number
  stopifnot(rjags:::ask("counts", model = number)$observed == 4)
  gc()
  stopifnot(inherits(failure(rjags:::ask("counts", model = number)), "error"))
})

check("a fork has a server of its own", {
  model <- fit()
  job <- parallel::mcparallel(list(mu(model), rjags:::link$server$pid))
  found <- parallel::mccollect(job)[[1]]
  stopifnot(is_right(found[[1]]), found[[2]] != rjags:::link$server$pid, model$iter() == 1000)
})

check("a cluster's worker finds the stand-in", {
  # The default port follows the seed and the clock, and so can be that of a test in another process.
  cluster <- parallel::makePSOCKcluster(1, port = 11000 + Sys.getpid() %% 1000)
  model <- parallel::clusterCall(cluster, function(text, data, inits) {
    rjags::jags.model(textConnection(text), data, inits)
  }, text, data, seeded(3))[[1]]
  parallel::stopCluster(cluster)
  capture.output(model$recompile())
  stopifnot(is_right(mu(model)))
})

check("the copy of the update method in R2jags is replaced", {
  dir.create("R2jags/R", recursive = TRUE)
  dir.create("library")
  write.dcf(list(Package = "R2jags", Version = "0.1", Imports = "rjags"), "R2jags/DESCRIPTION")
  writeLines(c("import(rjags)", "export(burn)"), "R2jags/NAMESPACE")
  writeLines(c(
    '.update.jags <- function(object, ...) .Call("update", object$ptr(), PACKAGE = "rjags")',
    "burn <- function(model) .update.jags(model, n.iter = 7, n.thin = 1)"
  ), "R2jags/R/burn.R")
  system2(file.path(R.home("bin"), "R"), "CMD INSTALL --no-test-load -l library R2jags", FALSE, FALSE)
  loadNamespace("R2jags", c("library", .libPaths()))
  model <- fit()
  R2jags::burn(model)
  stopifnot(model$iter() == 1007)
})

check("the death of the server is an error, after which models can be recompiled", {
  model <- fit()
  system(paste("(sleep 0.3; kill -KILL", rjags:::link$server$pid, ")"), wait = FALSE)
  stopifnot(says(failure(update(model, 1e9)), "pybugs has stopped"))
  stopifnot(says(failure(mu(model)), "must be recompiled"))
  capture.output(model$recompile())
  stopifnot(is_right(mu(model)))
  tools::pskill(rjags:::link$server$pid, tools::SIGKILL)
  Sys.sleep(0.2)
  stopifnot(says(failure(mu(model)), "pybugs has stopped"), !file.exists(rjags:::link$server$replies))
})
