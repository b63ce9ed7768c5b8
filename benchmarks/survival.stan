// The survival model with the paper's likelihood, vectorised and non-centred.
// With dense = 1 the phylogenetic effect is the Cholesky factor of its covariance times standard
// normals, as brms writes it. With dense = 0 it is a recursion over the tree's edges.
data {
  int<lower=0, upper=1> dense;
  int N;
  int K;
  int J;
  int nodes;
  matrix[N, K] X;
  array[N] int cohort;
  vector[N] log_age;
  int n_exact;
  int n_single;
  array[n_exact] int exact;    // extinct after two or more bins
  array[n_single] int single;  // extinct within one bin
  array[N - n_single] int rest;
  array[nodes] int parent;
  vector[nodes] edge_sd;
  array[N] int tip;
  matrix[dense * N, dense * N] L;
}
transformed data {
  real log_ages = sum(log_age[exact]);
}
parameters {
  real<lower=0> alpha;
  real intercept;
  vector[K] b;
  real<lower=0> sigma_cohort;
  real<lower=0> sigma_phylogeny;
  vector[J] z_cohort;
  vector[dense ? N : nodes - 1] z_tree;
}
model {
  vector[N] h;
  if (dense) {
    h = L * z_tree;
  } else {
    vector[nodes] value;
    value[1] = 0;
    for (node in 2:nodes) {
      value[node] = fma(edge_sd[node], z_tree[node - 1], value[parent[node]]);
    }
    h = value[tip];
  }
  vector[N] log_hazard = intercept + X * b + (sigma_cohort * z_cohort)[cohort]
                         + sigma_phylogeny * h + alpha * log_age;
  vector[N] hazard = exp(log_hazard);
  target += n_exact * log(alpha) + sum(log_hazard[exact]) - log_ages - sum(hazard[rest]);
  target += sum(log1m_exp(-hazard[single]));

  alpha ~ cauchy(0, 2.5);
  intercept ~ normal(0, 10);
  b ~ normal(0, 5);
  sigma_cohort ~ cauchy(0, 2.5);
  sigma_phylogeny ~ cauchy(0, 2.5);
  z_cohort ~ std_normal();
  z_tree ~ std_normal();
}
