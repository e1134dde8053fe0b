format: jb-book
root: index
parts:
  - caption: Start here
    chapters:
      - file: findings
      - file: reading
      - file: glossary
      - file: notation
  - caption: Primer
    chapters:
      - file: notebooks/primer/bias_and_variance
      - file: notebooks/primer/lower_bounds
      - file: notebooks/primer/potential_outcomes
      - file: notebooks/primer/importance_weighting
  - caption: Weak overlap
    chapters:
      - file: parts/overlap
      - file: notebooks/overlap/identification
      - file: notebooks/overlap/holder_extension
      - file: notebooks/overlap/ordered_mass_profile
      - file: notebooks/overlap/template_conditioning
      - file: notebooks/overlap/selected_mesh
      - file: notebooks/overlap/ordered_maximal_inequality
      - file: notebooks/overlap/testing_pair_kl
      - file: notebooks/overlap/adaptive_minimax_rate
      - file: notebooks/overlap/thin_strip
      - file: notebooks/overlap/holder_completion
      - file: notebooks/overlap/gaussian_transfer
      - file: notebooks/overlap/family_scope
      - file: notebooks/overlap/joint_adaptation
      - file: notebooks/overlap/price_of_adaptation
  - caption: CATE projection
    chapters:
      - file: parts/projection
      - file: notebooks/projection/projection_ball
      - file: notebooks/projection/nuisance_remainder
      - file: notebooks/projection/fano_diameter_obstruction
      - file: notebooks/projection/adaptive_projection
      - file: notebooks/projection/covering_the_effect
  - caption: Moments under shift
    chapters:
      - file: parts/moments
      - file: notebooks/moments/two_stage_moment_rate
      - file: notebooks/moments/moment_lower_bound
      - file: notebooks/moments/truncated_weights
      - file: notebooks/moments/double_robustness
  - caption: Histogram regression
    chapters:
      - file: parts/histogram
      - file: notebooks/histogram/cell_occupancy
      - file: notebooks/histogram/partition_risk
      - file: notebooks/histogram/holder_histogram_rate
  - caption: Beyond the sources
    chapters:
      - file: notebooks/beyond/wide_template
      - file: notebooks/beyond/guarded_smoother
      - file: notebooks/beyond/real_data
  - caption: Manual
    chapters:
      - file: guide/verdicts
      - file: guide/domains
      - file: guide/rerunning
      - file: guide/installing
      - file: guide/curve
      - file: guide/effect
      - file: guide/models
      - file: guide/api
      - file: guide/architecture
      - file: guide/adding
      - file: guide/your-own-book
      - file: guide/audits
      - file: guide/performance
      - file: guide/limits
      - file: bibliography
