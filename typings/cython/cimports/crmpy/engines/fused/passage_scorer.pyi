from crmpy.engines.fused.passage_scorer import PassageScorer as PassageScorer
